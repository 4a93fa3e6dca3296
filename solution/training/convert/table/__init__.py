"""`convert table`: a labelled table as ShopBench questions of every type that its columns allow."""
