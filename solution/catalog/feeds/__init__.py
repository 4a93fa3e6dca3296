"""A shop's product feed, in any of the usual formats, as published products with public facts."""
