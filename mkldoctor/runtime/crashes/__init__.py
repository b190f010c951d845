"""Why did it crash?"""
