"""The expression manifold: SLPP and the gallery that labels its neighbourhoods."""
