"""CSV tables as spreadsheets save them: finding the rows, and the columns of numbers."""
