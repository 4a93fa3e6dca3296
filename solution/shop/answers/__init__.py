"""One way of answering for each form."""
