"""One thin, typed function per tool: validate, call core, shape the reply."""
