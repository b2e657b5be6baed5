"""An event-sourced experiment store with replayable runs."""
