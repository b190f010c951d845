"""Why does it not finish?"""
