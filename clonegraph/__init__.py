"""Tell whether two programs do the same thing."""
