package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/jobs/option"
	"github.com/knnpipe/knnpipe/pipeline"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/wording"
	"github.com/knnpipe/knnpipe/stages"
)

// commands returns the one that is named, or else all of them: making their flags takes a millisecond.
func (p *process) commands(named string) []*cli.Command {
	var commands []*cli.Command
	for _, a := range jobs.Actions {
		if a.Action != jobs.Transform && (named == "" || named == string(a.Action)) {
			commands = append(commands, p.jobCommand(string(a.Action), a.Help, a.Example, &jobs.Job{Action: a.Action}, nil))
		}
	}
	if named == "" || named == "run" {
		commands = append(commands, p.runCommand())
	}
	for _, entry := range stages.All {
		if stage := entry.New(); named == "" || named == stage.Name() {
			command := p.jobCommand(stage.Name(), entry.Help, entry.Example, &jobs.Job{Stages: []pipeline.Stage{stage}}, option.Of("", stage))
			command.Category = "Stages"
			commands = append(commands, command)
		}
	}
	if commands == nil {
		return p.commands("")
	}
	return commands
}

// unknownFlag names the commands that have a flag which this one lacks, or else a near spelling.
func unknownFlag(command *cli.Command, written string) error {
	var owners []string
	for _, other := range new(process).commands("") {
		if slices.Contains(flagNames(other), dashed(strings.TrimLeft(written, "-"))) {
			owners = append(owners, other.Name)
		}
	}
	advice := "see knnpipe " + command.Name + " --help"
	if owners != nil {
		advice = "that is a flag of " + english.OxfordWordSeries(owners, "and")
	} else if near, found := wording.Nearest(written, flagNames(command)); found {
		advice = fmt.Sprintf("did you mean %q?", near)
	}
	return fault.Usage.Errorf("%s has no flag %s; %s", command.Name, written, advice)
}

func newCommand(name, help, argument, example string, options option.Set) *cli.Command {
	return &cli.Command{
		Name: name, Usage: help, UsageText: "knnpipe " + name + " " + argument + " [flags]",
		Description: "Example:\n  knnpipe " + name + " " + example, Flags: flagsFor(options),
	}
}

// jobCommand returns a command whose flags are a stage's own options, if any, and the job's.
func (p *process) jobCommand(name, help, example string, job *jobs.Job, own option.Set) *cli.Command {
	options := slices.Concat(own, job.Options().Without("input"))
	command := newCommand(name, help, "[INPUT]", example, options)
	command.Action = func(c *cli.Context) error {
		err := parseInto(c, options)
		p.command, p.running = name, job.Running
		if err != nil {
			return err
		}
		if inputs := c.Args().Slice(); len(inputs) > 1 {
			for i, input := range inputs {
				inputs[i] = storage.Redact(input)
			}
			return fault.Usage.Errorf("%s takes one input, not %s; put a pattern in quotes, as in 'in/*.csv', or name a folder",
				name, wording.List(inputs))
		}
		job.Input = c.Args().First()
		return p.run(c.Context, *job, jobs.Job.Run)
	}
	return command
}

func (p *process) runCommand() *cli.Command {
	var own struct {
		Set    []string `key:"set,whole" help:"replace what the file says, as KEY=VALUE or STAGE.KEY=VALUE; may be repeated"`
		DryRun bool     `key:"dry-run" help:"check the job, its inputs and their columns, and do nothing"`
	}
	var flags jobs.Job
	running := option.Of("Running", &flags.Running)
	forwarded := slices.Concat(option.Of("Output", &flags).Without("input"), option.Of("Running", &flags.Queries).Only("shard"), running)
	command := newCommand("run", "do what a YAML job file says", "JOB_FILE", "glass.yaml --set k=3 -o out/glass", append(option.Of("", &own), forwarded...))
	command.Action = func(c *cli.Context) error {
		err := parseInto(c, append(option.Of("", &own), forwarded...))
		p.command, p.running = "run", flags.Running
		if err != nil {
			return err
		}
		if c.NArg() != 1 {
			return fault.Usage.Errorf("run takes one job file, as in knnpipe run job.yaml")
		}
		for _, o := range forwarded {
			if texts, _ := given(c)(o); texts != nil {
				own.Set = slices.DeleteFunc(own.Set, func(set string) bool { return strings.HasPrefix(set, o.Key+"=") })
				own.Set = append(own.Set, o.Key+"="+texts[0])
			}
		}
		job, err := jobs.ReadFile(c.Context, c.Args().First(), own.Set...)
		if err != nil {
			return err
		}
		if own.DryRun {
			job.Running.PromFile = "" // nothing has run
			return p.run(c.Context, job, jobs.Job.DryRun)
		}
		return p.run(c.Context, job, jobs.Job.Run)
	}
	return command
}
