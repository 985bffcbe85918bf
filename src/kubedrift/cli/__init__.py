"""Arguments and exit statuses; one module a command."""
