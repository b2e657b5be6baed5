"""Recording other libraries' searches as they run. None is imported until it is used."""
