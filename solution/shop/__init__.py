"""ShopBench: routing, answering and scoring shopping questions."""
