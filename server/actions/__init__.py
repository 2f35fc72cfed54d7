"""What a person or an agent can ask for. Commands and tools both call these."""
