// Package cli is knnpipe's command line: it turns arguments into a job, and its outcome into an
// exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

// Main runs the program on its arguments, and returns its exit code.
func Main(args []string) int {
	deferCollection()
	prepareConsole()
	ctx := notifyOnSignals()
	p := &process{started: time.Now(), running: runningFromEnvironment()}
	err := p.dispatch(ctx, args)
	code := exitCode(ctx, err)
	log := p.logger()
	switch stopped, interrupted := errors.AsType[interruption](context.Cause(ctx)); {
	case code == 0:
	case interrupted:
		log.Error(stopped.Error(), p.details(code)...)
	case fault.KindOf(err) == fault.Bug:
		log.Error(fmt.Sprintf("this is a bug in knnpipe; please report it: %v", err), p.details(code)...)
	default:
		log.Error(err.Error(), p.details(code)...)
	}
	return p.report(ctx, code)
}

// exitCode follows sysexits.h, and the shell's rule for signals.
func exitCode(ctx context.Context, err error) int {
	// Whoever closed the pipe has all that they wanted. A broken connection is not a PathError.
	if write, ok := errors.AsType[*fs.PathError](err); err == nil || ok && storage.IsClosedPipe(write) {
		return 0
	}
	if stopped, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		return stopped.exitCode()
	}
	switch fault.KindOf(err) {
	case fault.Gate:
		return 3
	case fault.Usage:
		return 64
	case fault.Data:
		return 65
	case fault.NotFound:
		return 66
	case fault.IO:
		return 74
	case fault.Locked:
		return 75
	}
	return 70
}

func (p *process) dispatch(ctx context.Context, args []string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.Recovered(cause)
		}
	}()
	var first string
	if len(args) > 0 {
		first = args[0]
	}
	app := p.app(first)
	if args, err = normalize(app, args); err != nil {
		return err
	}
	if len(args) == 2 && args[1] == "--help" && app.Command(args[0]) != nil {
		_, err := fmt.Print(commandHelp(app.Command(args[0])))
		return err
	}
	return app.RunContext(ctx, append([]string{app.Name}, args...))
}

func (p *process) app(command string) *cli.App {
	app := &cli.App{
		Name:    "knnpipe",
		Usage:   "clean, scale and split a table, and score it by exact k-nearest neighbours",
		Version: jobs.Version(),
		Description: "Flags go before or after the input, or in KNNPIPE_* variables (KNNPIPE_MAX_MEMORY=2GiB).\n" +
			"With no input, a command reads standard input, so commands chain through pipes.\n" +
			"Run knnpipe COMMAND --help for its flags and an example.",
		Commands:       p.commands(command),
		ExitErrHandler: func(*cli.Context, error) {}, // Main decides the exit code
		OnUsageError:   usageError,
	}
	app.Commands = append(app.Commands, completionCommand(app))
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
}

func usageError(_ *cli.Context, err error, _ bool) error {
	return fault.Usage.Errorf("%w; see --help", err)
}
