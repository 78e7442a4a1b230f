"""Sequential learning with fading (Olesen, Lauritzen & Jensen 1992)."""
