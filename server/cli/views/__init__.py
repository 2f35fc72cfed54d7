"""How results look in a terminal. A view returns lines, with users' text already escaped."""
