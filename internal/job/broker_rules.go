package job

import (
	"cmp"
	"errors"
	"strings"

	"github.com/terrace-iac/terrace/internal/broker"
	"github.com/terrace-iac/terrace/internal/engine"
	"github.com/terrace-iac/terrace/internal/process"
	"github.com/terrace-iac/terrace/internal/state"
)

// providerUse is what a command does with providers.
type providerUse int

const (
	// notBrokered is any command that is not known here, or that wants every schema.
	notBrokered providerUse = iota
	noProviders
	schemasOnly
	// oneWalk configures each provider instance once at most.
	oneWalk
	// severalWalks configures each anew for each step, such as a plan and its apply. The engine does not
	// tell a broker when it is done with one, so the earlier processes stay, with any lock or port that
	// they hold. Small providers, which are of all sorts and gain little, are then left to the engine.
	severalWalks
)

func useOf(args engine.Args) providerUse {
	switch command := args.Command(); {
	case args.Has("help") || args.Has("h"):
		return notBrokered
	case command == "output" || args.Is("state", "pull") || args.Is("state", "list") || args.Is("workspace", "list"):
		return noProviders
	case command == "show" || args.Is("state", "show"):
		return schemasOnly
	case command == "validate" || args.PlanFile() != "" || (command == "plan" && !args.Destroys()):
		return oneWalk
	case command == "plan" || args.Applies() || command == "refresh" || command == "import":
		return severalWalks
	}
	return notBrokered
}

// savedFileOf returns the plan or state file that a command reads in the place of the stack's state, or "".
func savedFileOf(args engine.Args) string {
	if args.Command() == "show" {
		return cmp.Or(args.Value("plan"), args.Value(""))
	}
	return args.PlanFile()
}

// setting is what decides, besides a command and its environment, whether the broker is exact.
type setting struct {
	supported, outlivesTerrace bool
	stateInProvider            bool
	backend                    string
	bareEngine                 func() bool
}

// obstacleTo says why the engine must start its providers itself, or is nil.
func obstacleTo(args engine.Args, env process.Env, s setting) error {
	switch level := cmp.Or(env["TF_LOG_PROVIDER"], env["TF_LOG"]); {
	case !s.supported:
		return errors.New("there is no broker on this system")
	case env[broker.Variable] != "":
		return errors.New(broker.Variable + " is set")
	case level != "" && !strings.EqualFold(level, "off"):
		return errors.New("their log is asked for")
	case state.RunsRemotely(s.backend):
		return errors.New("the backend may run the command on its server")
	case s.stateInProvider:
		return errors.New("one of them keeps the state, and the engine records how it was started")
	case args.WritesState() && !s.outlivesTerrace:
		return errors.New("a broker within this program would not outlive it")
	case !s.bareEngine():
		return errors.New("the engine is behind a wrapper, which may change its environment; --tf-path can name the engine itself")
	}
	return nil
}
