// Upload as soon as files are chosen, unless the server would refuse them after the wait.
const input = document.querySelector(".drop input");

input?.addEventListener("change", () => {
  const files = [...input.files];
  const bytes = files.reduce((total, file) => total + file.size + 1000, 0); // each part has its own headers
  let problem = "";
  if (bytes > Number(input.dataset.largest)) problem = "This is too much at once. Send it in parts, or use the import commands.";
  if (files.length > Number(input.dataset.most)) problem = `Send at most ${input.dataset.most} files at once.`;
  input.setCustomValidity(problem);
  if (!files.length || !input.reportValidity()) return;
  input.closest(".drop").querySelector("strong").textContent =
    `Uploading ${files.length > 1 ? `${files.length} files` : files[0].name}…`;
  input.form.requestSubmit();
});
