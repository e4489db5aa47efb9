"""Pages, figures and the live socket."""
