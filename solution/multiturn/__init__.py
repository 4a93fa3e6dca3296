"""Multi-turn dialogue, as in NLPCC 2018 task 5."""
