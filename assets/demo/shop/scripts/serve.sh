#!/bin/sh
# Stands in for a development server.
mkdir -p var
echo "listening on port 8000" > var/server.log
