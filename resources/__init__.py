"""How history reads: result models and their renderings. Private."""
