"""What BiSheng's lists should answer, stated as plainly as possible and with no thought for speed.

It shares nothing with the server, and is itself checked against BiSheng's recorded answers.
"""
