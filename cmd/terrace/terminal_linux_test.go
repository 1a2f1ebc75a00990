package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/terrace-iac/terrace/internal/testkit"
)

// atTerminal starts a child in the foreground of a terminal, from which it reads. It returns the
// terminal's keyboard.
func (c *child) atTerminal() *os.File {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		c.e.Fatal(err)
	}
	c.e.Cleanup(func() { _ = keyboard.Close() })
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err != nil {
		c.e.Fatal(err)
	}
	terminal, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		c.e.Fatal(err)
	}
	defer terminal.Close()
	c.Stdin, c.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	c.start()
	return keyboard
}

func TestASensitiveVariableIsTypedUnseen(t *testing.T) {
	t.Parallel()
	testkit.EachEngine(t, func(t *testing.T, engine string) {
		e := newEstate(t, engine, false, `
-- terragrunt.hcl --
-- main.tf --
variable "password" { sensitive = true }
output "length" { value = nonsensitive(length(var.password)) }
`)
		c := e.command("plan")
		keyboard := c.atTerminal()
		c.awaitSaying("Enter a value")
		e.await("a terminal that shows nothing", func() bool {
			modes, err := unix.IoctlGetTermios(int(keyboard.Fd()), unix.TCGETS)
			return err == nil && modes.Lflag&unix.ECHO == 0
		})
		fmt.Fprintln(keyboard, "seven-7")
		c.exits(0, "length = 7")
	})
}

func TestCtrlCReachesAHookOnce(t *testing.T) {
	t.Parallel()
	e := newEstate(t, testkit.Engine(t), false, `
-- terragrunt.hcl --
terraform {
  before_hook "count" {
    commands = ["init"]
    execute  = ["sh", "count.sh", get_terragrunt_dir()]
  }
}
-- main.tf --
-- count.sh --
trap 'echo interrupt >>"$1/signals"' INT
echo ready
until [ -e "$1/go" ]; do sleep 0.02; done
`)
	c := e.command("init")
	keyboard := c.atTerminal()
	c.awaitSaying("ready")
	// A shell folds signals that come together into one. So terrace is held until the terminal's own has been counted.
	_ = c.Process.Signal(syscall.SIGSTOP)
	e.await("a stopped terrace", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.Process.Pid))
		return strings.Contains(string(stat), ") T ")
	})
	fmt.Fprint(keyboard, "\x03")
	e.await("the hook's interrupt", func() bool { return e.read("signals") != "" })
	_ = c.Process.Signal(syscall.SIGCONT)
	c.awaitSaying("Interrupt")
	e.write("go", "")
	c.exits(130)
	if got := e.read("signals"); got != "interrupt\n" {
		t.Errorf("the hook noted %q", got)
	}
}
