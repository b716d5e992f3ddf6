"""Tables, plots and pages: what results are written as, and the spreadsheets that are read."""
