"""Reading large files beside the writer, and filling in the gaps that stood for them meanwhile."""
