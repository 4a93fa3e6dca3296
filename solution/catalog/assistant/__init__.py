"""The shopping assistant: it searches a catalogue, and says only what its rows hold."""
