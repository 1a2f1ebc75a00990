// Package forges serves the comments of one pull request on loopback, as the documents of GitHub, GitLab and
// Azure DevOps describe their APIs.
package forges

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/terrace-iac/terrace/internal/process"
)

// Token may write. Any other may only read.
const Token = "a-token-that-may-comment"

// Self is the author of what Token writes. Any other number is another user.
const Self = 7

// Comment is one on the pull request.
type Comment struct {
	Author int
	Text   string
}

// Server is all three systems, with the same comments.
type Server struct {
	URL string

	mu       sync.Mutex
	comments []Comment
	troubles []http.HandlerFunc
}

type object = map[string]any

// Start returns a server that lasts as long as the test.
func Start(t testing.TB, comments ...Comment) *Server {
	s := &Server{comments: comments}
	mux := http.NewServeMux()
	const issues, notes, threads = "/repos/team/estate/issues", "/api/v4/projects/1/merge_requests/5/notes", "/org/project/_apis/git/repositories/repo/pullRequests/5/threads"
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusForbidden, object{"message": "Resource not accessible by integration"})
	})
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, object{"id": Self}) })
	mux.HandleFunc("GET /org/_apis/connectionData", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"authenticatedUser": object{"id": strconv.Itoa(Self)}})
	})
	mux.HandleFunc("GET "+issues+"/5/comments", s.page)
	mux.HandleFunc("GET "+notes, s.page)
	mux.HandleFunc("GET "+threads, s.threads)
	for pattern, limit := range map[string]int{
		"POST " + issues + "/5/comments": 65_536, "PATCH " + issues + "/comments/{id}": 65_536, "POST " + notes: 1_000_000, "PUT " + notes + "/{id}": 1_000_000,
		"POST " + threads: 150_000, "PATCH " + threads + "/{id}/comments/1": 150_000,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { s.write(w, r, limit) })
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.troubles) == 0 || r.Method == http.MethodGet {
			mux.ServeHTTP(w, r)
			return
		}
		trouble := s.troubles[0]
		s.troubles = s.troubles[1:]
		if trouble == nil { // it is done, and the answer is lost
			mux.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		trouble(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Env returns the variables of a system's job for the pull request, but for the token.
func (s *Server) Env(system string) process.Env {
	return map[string]process.Env{
		"github": {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": s.URL, "GITHUB_REPOSITORY": "team/estate", "GITHUB_REF": "refs/pull/5/merge"},
		"gitlab": {"GITLAB_CI": "true", "CI_API_V4_URL": s.URL + "/api/v4", "CI_MERGE_REQUEST_PROJECT_ID": "1", "CI_MERGE_REQUEST_IID": "5"},
		"azure": {
			"TF_BUILD": "True", "SYSTEM_COLLECTIONURI": s.URL + "/org/", "SYSTEM_TEAMPROJECTID": "project", "BUILD_REPOSITORY_ID": "repo",
			"BUILD_REPOSITORY_PROVIDER": "TfsGit", "SYSTEM_PULLREQUEST_PULLREQUESTID": "5",
		},
	}[system]
}

// Trouble has the next writes answered by these handlers. For nil, the write is done and reported as failed.
func (s *Server) Trouble(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.troubles = handlers
}

// Comments returns them all, in their order.
func (s *Server) Comments() []Comment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.comments)
}

func answer[T any](w http.ResponseWriter, code int, content T) {
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(content) // the client reports what it misses
}

func (s *Server) page(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	number, _ := strconv.Atoi(r.FormValue("page"))
	size, number = min(max(size, 20), 100), max(number, 1)
	page := []object{}
	for i := (number - 1) * size; i < min(number*size, len(s.comments)); i++ {
		c, login := s.comments[i], "someone"
		if c.Author == Self {
			login = "github-actions[bot]"
		}
		page = append(page, object{"id": i, "body": c.Text, "user": object{"login": login}, "author": object{"id": c.Author}})
	}
	if number*size < len(s.comments) {
		w.Header().Set("Link", fmt.Sprintf(`<%[1]s%[2]s?page=1>; rel="first", <%[1]s%[2]s?per_page=%[3]d&page=%[4]d>; rel="next"`, s.URL, r.URL.Path, size, number+1))
	}
	answer(w, http.StatusOK, page)
}

func (s *Server) threads(w http.ResponseWriter, _ *http.Request) {
	threads := []object{}
	for i, c := range s.comments {
		threads = append(threads, object{"id": i, "comments": []object{{"id": 1, "content": c.Text, "author": object{"id": strconv.Itoa(c.Author)}}}})
	}
	answer(w, http.StatusOK, object{"value": threads, "count": len(threads)})
}

func (s *Server) write(w http.ResponseWriter, r *http.Request, limit int) {
	var given struct {
		Body, Content string
		Comments      []struct{ Content string }
	}
	err := json.NewDecoder(r.Body).Decode(&given)
	text := given.Body + given.Content
	for _, c := range given.Comments {
		text += c.Content
	}
	id, _ := strconv.Atoi(r.PathValue("id"))
	switch {
	case r.Header.Get("Authorization") != "Bearer "+Token && r.Header.Get("PRIVATE-TOKEN") != Token:
		answer(w, http.StatusForbidden, object{"message": "no right to write"})
	case err != nil || text == "" || len(text) > limit:
		answer(w, http.StatusUnprocessableEntity, object{"message": "the text is missing or too long"})
	case r.Method == http.MethodPost:
		s.comments = append(s.comments, Comment{Self, text})
		answer(w, http.StatusCreated, object{"id": len(s.comments) - 1})
	default: // a token that may write can edit anyone's comment
		s.comments[id].Text = text
		answer(w, http.StatusOK, object{"id": id})
	}
}
