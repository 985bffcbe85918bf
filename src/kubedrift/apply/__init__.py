"""Makes a cluster match a plan: works out the writes, checks and backs them up, carries them out, and undoes them."""
