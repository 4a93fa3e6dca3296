"""ShopBench's files, metrics and scores."""
