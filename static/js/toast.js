// A notice that moves nothing on the page, and stays until it is closed.
export function toast(text) {
  document.querySelector(".toast")?.remove();
  const notice = Object.assign(document.createElement("p"), { className: "toast notice warning no-print", role: "alert" });
  const close = Object.assign(document.createElement("button"), { className: "small", textContent: "Close", onclick: () => notice.remove() });
  notice.append(text, close);
  document.body.append(notice);
}
