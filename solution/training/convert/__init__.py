"""Public data sets as ShopBench rows."""
