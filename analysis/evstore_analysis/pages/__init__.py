"""The report and the live page, which are made of the same panels."""
