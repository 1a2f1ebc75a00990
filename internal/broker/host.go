package broker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/terrace-iac/terrace/internal/memo"
	"github.com/terrace-iac/terrace/internal/process"
)

// Host runs the sessions. Its names are exported, and have their shape, for the sake of net/rpc.
type Host struct {
	schemas memo.Map[string, *schema]

	mu       sync.Mutex
	sessions map[string]*session // by folder
}

// Opened tells of a new session.
type Opened struct {
	// Folder holds its sockets, and only the user may enter it.
	Folder string
	// Reattach is the value of Variable.
	Reattach string
}

// Closing ends a session.
type Closing struct{ Folder, Errors string }

type session struct {
	folder, spoolDir string
	servers          []*server
}

// longestTemp leaves room for the rest of a socket's path, which may have 103 bytes on macOS.
const longestTemp = 64

// Open serves all of a request's providers, or none.
func (h *Host) Open(r Request, opened *Opened) error {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return err
	}
	if len(temp) > longestTemp {
		temp = "/tmp"
	}
	folder, err := os.MkdirTemp(temp, "terrace-")
	if err != nil {
		return err
	}
	s := &session{folder: folder, spoolDir: r.SpoolDir}
	var group errgroup.Group
	for i, p := range r.Providers {
		server := newServer(newLaunch(p, r, folder))
		s.servers = append(s.servers, server)
		group.Go(func() error {
			// The name is as long as any that a provider gives its own socket, so those will fit too.
			if err := server.listen(filepath.Join(folder, fmt.Sprintf("provider-%07d", i))); err != nil {
				return err
			}
			return h.prepare(server, p, r)
		})
	}
	if err := group.Wait(); err != nil {
		s.close("")
		return err
	}
	endpoints := map[string]endpoint{}
	for i, server := range s.servers {
		endpoints[r.Providers[i].Address] = server.serve()
	}
	*opened = Opened{Folder: folder, Reattach: encode(endpoints)}

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sessions == nil {
		h.sessions = map[string]*session{}
	}
	h.sessions[folder] = s
	return nil
}

// prepare learns which protocol a provider speaks, which the engine must be told before it starts.
func (h *Host) prepare(s *server, p Provider, r Request) (err error) {
	if !p.Large {
		spare := s.warmUp()
		err := spare.await(context.Background())
		s.protocol = spare.protocol
		return err
	}
	key := schemaKey(p.Hash, r.Env)
	whole, err := h.schemas.Get(key, func() (*schema, error) { return loadSchema(r.SchemaDir, key, s.launch) })
	if err != nil {
		return err
	}
	s.schema, s.protocol = whole.cut(r.Types), whole.protocol
	if !r.SchemasOnly && s.schema.hasTypes() {
		s.warmUp() // while the engine reads its files
	}
	return nil
}

// Close stops a session's providers, and removes its sockets.
func (h *Host) Close(c Closing, report *Report) error {
	h.mu.Lock()
	s := h.sessions[c.Folder]
	delete(h.sessions, c.Folder)
	h.mu.Unlock()
	if s == nil {
		return errors.New("the session is not open")
	}
	*report = s.close(c.Errors)
	return nil
}

// abandon closes the sessions of a terrace that is gone, each once its engine has ended too.
func (h *Host) abandon() {
	h.mu.Lock()
	left := slices.Collect(maps.Values(h.sessions))
	h.mu.Unlock()
	var closing sync.WaitGroup
	for _, s := range left {
		closing.Go(func() {
			if s.spoolDir != "" {
				process.AwaitLingering(s.spoolDir)
			}
			s.close("")
		})
	}
	closing.Wait()
}

func (s *session) close(engineErrors string) (report Report) {
	var stopping sync.WaitGroup
	for _, server := range s.servers {
		stopping.Go(server.stop)
	}
	stopping.Wait()
	_ = os.RemoveAll(s.folder)

	named, changed := Words([]byte(engineErrors)), false
	for _, server := range s.servers {
		report.Crashes += server.crashes()
		report.Incomplete = report.Incomplete || server.schema.lacksAny(named)
		changed = changed || server.changed.Load()
	}
	report.Incomplete = report.Incomplete && !changed
	return report
}
