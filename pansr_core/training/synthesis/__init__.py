"""Draws into training pictures what data sets have too little of: walls, buoys and bad weather."""
