# Plain root modules need no settings. This file only marks the top of their tree, which here lies
# inside another one. At the top of a repository you can leave it out.
