package view

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/terrace-iac/terrace/internal/cache"
	"github.com/terrace-iac/terrace/internal/lists"
)

// Caches prints the folder and the size of each cache.
func (s *Screen) Caches(caches []cache.Cache, asJSON bool) error {
	type measured struct {
		Kind cache.Kind `json:"name"`
		Dir  string     `json:"folder"`
		cache.Amount
	}
	all := lists.Map(caches, func(c cache.Cache) measured { return measured{c.Kind, c.Dir, c.Amount()} })
	if asJSON {
		return writeJSON(s.Stdout, struct {
			Version int        `json:"format_version"`
			Caches  []measured `json:"caches"`
		}{summaryVersion, all})
	}
	rows := [][]string{{"CACHE", "ENTRIES", "SIZE", "FOLDER"}}
	for _, c := range all {
		rows = append(rows, []string{string(c.Kind), strconv.Itoa(c.Entries), byteSize(c.Bytes), cmp.Or(c.Dir, noFolder)})
	}
	s.write(s.Stdout, table(rows))
	return nil
}

const noFolder = "(none)"

// Pruned prints what a prune has removed, or in a dry run would remove.
func (s *Screen) Pruned(caches []cache.Pruned, dryRun, asJSON bool) error {
	if asJSON {
		return writeJSON(s.Stdout, struct {
			Version int            `json:"format_version"`
			DryRun  bool           `json:"dry_run"`
			Caches  []cache.Pruned `json:"caches"`
		}{summaryVersion, dryRun, caches})
	}
	heading, verdict := "REMOVED", "Freed %s.\n"
	if dryRun {
		heading, verdict = "TO REMOVE", "Would free %s. Nothing was removed.\n"
	}
	rows := [][]string{{"CACHE", heading, "KEPT", "FOLDER"}}
	var removed, held cache.Amount
	for _, c := range caches {
		rows = append(rows, []string{string(c.Kind), amountText(c.Removed), amountText(c.Kept), cmp.Or(c.Dir, noFolder)})
		removed, held = removed.Plus(c.Removed), held.Plus(c.Held)
	}
	text := table(rows) + "\n"
	if held.Entries > 0 {
		text += fmt.Sprintf("Old, but held by a working copy or a run: %s.\n", amountText(held))
	}
	s.write(s.Stdout, text+fmt.Sprintf(verdict, byteSize(removed.Bytes)))
	return nil
}

func amountText(a cache.Amount) string { return fmt.Sprintf("%d (%s)", a.Entries, byteSize(a.Bytes)) }

func byteSize(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	size, units := float64(bytes)/1000, []string{"kB", "MB", "GB", "TB"}
	for size >= 999.95 && len(units) > 1 { // it would be rounded to 1000.0
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}
