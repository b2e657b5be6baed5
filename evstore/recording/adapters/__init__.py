"""Recording other libraries' searches as they run. None of them is imported here."""
