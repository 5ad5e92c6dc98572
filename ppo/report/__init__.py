"""One self-contained HTML page about evaluated policies."""
