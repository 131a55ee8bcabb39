/* The page, built into the program. */
#pragma once

typedef struct {
	const char *path, *content_type;
	const char *text;
} FlAsset;

/* NULL if there is none at @path. */
const FlAsset *fl_asset_find(const char *path);
