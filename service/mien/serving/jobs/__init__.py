"""Videos that are analysed in the server's own time, by whichever worker is free."""
