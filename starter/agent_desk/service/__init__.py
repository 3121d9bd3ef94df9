"""The HTTP service, and what each request may do to a conversation."""
