"""Reading the timeline. What is new is recorded first, wherever it could change the answer."""
