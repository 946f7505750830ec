package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/knnpipe/knnpipe/io/storage"
	"github.com/knnpipe/knnpipe/jobs"
	"github.com/knnpipe/knnpipe/jobs/option"
	"github.com/knnpipe/knnpipe/pipeline/fault"
	"github.com/knnpipe/knnpipe/pipeline/wording"
)

var shortNames = map[string][]string{"output": {"o"}, "quiet": {"q"}}

// typed collects each value that a flag is given.
type typed []string

func (t *typed) Set(text string) error {
	*t = append(*t, text)
	return nil
}

func (t *typed) String() string {
	if t == nil || len(*t) == 0 {
		return ""
	}
	return (*t)[len(*t)-1]
}

func flagsFor(options option.Set) []cli.Flag {
	var flags []cli.Flag
	for _, o := range options {
		if o.IsSwitch() {
			flags = append(flags, &cli.BoolFlag{Name: o.Key, Aliases: shortNames[o.Key], Usage: o.Help, Category: headingOf(o), DisableDefaultText: true})
			continue
		}
		flag := &cli.GenericFlag{Name: o.Key, Aliases: shortNames[o.Key], Usage: markPlaceholder(o.Help), Category: headingOf(o), Value: new(typed)}
		if o.IsSet() {
			flag.DefaultText = o.String()
		}
		flags = append(flags, flag)
	}
	return flags
}

var placeholder = regexp.MustCompile(`\b(N|I/N|[A-Z]{4,}([x,=][A-Z]+)*|TOP(,[A-Z]+)+)\b`)

// markPlaceholder has the help show its first word in capitals as the flag's value.
func markPlaceholder(help string) string {
	if word := placeholder.FindStringIndex(help); word != nil {
		return help[:word[0]] + "`" + help[word[0]:word[1]] + "`" + help[word[1]:]
	}
	return help
}

func variableFor(key string) string {
	return "KNNPIPE_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

// given returns a function that gives what the command line, or else the environment, says of an option, and which said it.
func given(c *cli.Context) func(o option.Option) (texts []string, source string) {
	var names []string
	if c != nil {
		names = c.FlagNames() // IsSet runs a regular expression on every flag
	}
	return func(o option.Option) ([]string, string) {
		switch {
		case !slices.Contains(names, o.Key):
			if text := os.Getenv(variableFor(o.Key)); text != "" {
				return []string{text}, variableFor(o.Key)
			}
			return nil, ""
		case o.IsSwitch():
			return []string{strconv.FormatBool(c.Bool(o.Key))}, dashed(o.Key)
		}
		return *c.Generic(o.Key).(*typed), dashed(o.Key)
	}
}

// parseInto sets all the options that it can, and returns the first error.
func parseInto(c *cli.Context, options option.Set) (first error) {
	textsOf := given(c)
	for _, o := range options {
		if texts, source := textsOf(o); texts != nil {
			if err := o.Parse(texts...); err != nil && first == nil {
				first = fmt.Errorf("%s: %w", source, err)
			}
		}
	}
	return first
}

func runningFromEnvironment() (running jobs.Running) {
	_ = parseInto(nil, option.Of("", &running)) // the command reports the same error
	return running
}

func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func flagNames(command *cli.Command) []string {
	names := []string{"--help"}
	for _, flag := range command.Flags {
		names = append(names, dashed(flag.Names()[0]))
	}
	return names
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// normalize puts the command first and its input last, since urfave/cli takes whatever follows an
// input for more inputs. On the way it names the likely intent of a mistyped command or flag.
func normalize(app *cli.App, args []string) ([]string, error) {
	if len(args) == 0 || slices.Contains([]string{"-h", "--help", "-v", "--version"}, args[0]) {
		return args, nil
	}
	if args[0] == "help" {
		return normalize(app, append(slices.Clone(args[1:]), "--help"))
	}
	at := slices.IndexFunc(args, func(arg string) bool { return app.Command(arg) != nil })
	if at < 0 || at > 0 && !isFlag(args[0]) {
		var names []string
		for _, command := range app.Commands {
			names = append(names, command.Name)
		}
		return nil, fault.Usage.Errorf("there is no command %q; %s", storage.Redact(args[0]), wording.Suggest(args[0], names))
	}
	command, rest := app.Command(args[at]), slices.Delete(slices.Clone(args), at, at+1)
	var flags, inputs []string
	for len(rest) > 0 && rest[0] != "--" {
		used, err := flagLength(command, rest)
		switch {
		case err != nil:
			return nil, err
		case rest[0] == "-h" || rest[0] == "--help":
			return []string{command.Name, "--help"}, nil
		case used == 0:
			inputs, rest = append(inputs, rest[0]), rest[1:]
		default:
			flags, rest = append(flags, rest[:used]...), rest[used:]
		}
	}
	return slices.Concat([]string{command.Name}, flags, []string{"--"}, inputs, rest[min(1, len(rest)):]), nil
}

// flagLength returns how many of the arguments make up a flag: 0 if the first is an input.
func flagLength(command *cli.Command, args []string) (int, error) {
	if !isFlag(args[0]) || args[0] == "-h" || args[0] == "--help" {
		return 0, nil
	}
	written, _, hasValue := strings.Cut(args[0], "=")
	at := slices.IndexFunc(command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), strings.TrimLeft(written, "-")) })
	if at < 0 {
		return 0, unknownFlag(command, written)
	}
	if _, isSwitch := command.Flags[at].(*cli.BoolFlag); isSwitch || hasValue {
		return 1, nil
	}
	if len(args) == 1 || strings.HasPrefix(args[1], "--") {
		return 0, fault.Usage.Errorf("%s needs a value; see knnpipe %s --help", written, command.Name)
	}
	return 2, nil
}
