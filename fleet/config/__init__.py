"""Settings, URLs, the embedded database and the processes that make up a site."""
