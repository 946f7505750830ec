package delimited

import (
	"fmt"
	"strings"
	"testing"

	"github.com/knnpipe/knnpipe/io/format"
	"github.com/knnpipe/knnpipe/pipeline/fault"
)

type example struct {
	name, text, want string
	reading
}

func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if got := e.must(t, e.text).String(); got != e.want {
				t.Errorf("read %q\n got %s\nwant %s", e.text, got, e.want)
			}
		})
	}
}

func with(options Options) reading { return reading{options: options} }

func TestHeaders(t *testing.T) {
	check(t, []example{
		{name: "only a header", text: "x,y\n", want: "x:f y:f"},
		{name: "only a row", text: "1,a", want: "c1:i c2:u / 1|a"},
		{name: "all text", text: "size,kind\nbig,a\nbig,b\n", want: "size:u kind:u / big|a / big|b"},
		{name: "all text and no header", text: "p,x\ne,x\np,b\n", want: "c1:u c2:u / p|x / e|x / p|b"},
		{name: "dates and no header", text: "2024-01-31,a\n2024-02-01,a\n", want: "c1:u c2:u / 2024-01-31|a / 2024-02-01|a"},
		{name: "a name that is a value", text: "size,spam\n1,spam\n2,ham\n", want: "size:i spam:u / 1|spam / 2|ham"},
		{name: "sodium", text: "Na,K\n1,2\n", want: "Na:i K:i / 1|2"},
		{name: "pandas' default names", text: "0,1,2\n5,6,7\n", want: "0:i 1:i 2:i / 5|6|7"},
		{name: "pandas' default names and index", text: ",0,1\n0,6,7\n", want: "c1*:i 0:i 1:i / 0|6|7"},
		{name: "pandas' index", text: ",name\n0,a\n1,b\n", want: "c1*:i name:u / 0|a / 1|b"},
		{name: "pandas' index saved again", text: "Unnamed: 0,x\n0,5\n", want: "Unnamed: 0*:i x:i / 0|5"},
		{name: "R's write.csv", text: "\"\",\"x\"\n\"1\",5\n\"2\",6\n", want: "c1*:i x:i / 1|5 / 2|6"},
		{name: "R's write.table", text: "\"x\" \"y\"\n\"r 1\" 5 \"a\"\n", want: "c1*:u x:i y:u / r 1|5|a"},
		{name: "R's write.table of one column", text: "\"x\"\n\"1\" 5\n\"2\" 6\n", want: "c1*:i x:i / 1|5 / 2|6"},
		{name: "R's write.table without quotes", text: "x\ty\n1\t5\ta\n2\t6\tb\n", want: "c1*:i x:i y:u / 1|5|a / 2|6|b"},
		{name: "NumPy's comment", text: "# made today\n# x y\n1 2\n3 4\n", want: "x:i y:i / 1|2 / 3|4"},
		{name: "a comment above a header", text: "# by me, today\nx,y\n1,2\n", want: "x:i y:i / 1|2"},
		{name: "a comment with a quote", text: "# a,\"b\nx,y\n1,2\n", want: "x:i y:i / 1|2"},
		{name: "a column called #", text: "#,name\n1,a\n", want: "#:i name:u / 1|a"},
		{name: "colours are data", text: "#ff0000,1\n#00ff00,2\n", want: "c1:u c2:i / #ff0000|1 / #00ff00|2"},
		{name: "years", text: "id,2019,2020,2021\n1,5,9,2\n", want: "id:i 2019:i 2020:i 2021:i / 1|5|9|2"},
		{name: "numbers in quotes", text: "\"7\",\"9\"\n1,2\n", want: "7:i 9:i / 1|2"},
		{name: "a gap in the names", text: "x,,c2\n1,2,3\n", want: "x:i c2_:i c2:i / 1|2|3"},
		{name: "a first row that is missing", text: "?,?,a\n1,2,a\n", want: "c1:i c2:i c3:u / <nil>|<nil>|a / 1|2|a"},
		{name: "a stray word in the first row", text: "oops,2,a\n1,2,a\n", want: "c1:u c2:i c3:u / oops|2|a / 1|2|a"},
		{name: "names of groups", text: "Size,,Kind\nx,y,z\n1,2,a\n", want: "x:i y:i z:u / 1|2|a"},
		{name: "a title with commas", text: "Sales, by town, 2024, final\nx,y\n1,2\n3,4\n", want: "x:i y:i / 1|2 / 3|4"},
		{name: "a title over one row", text: "Sales\nx,y\n1,2\n", want: "x:i y:i / 1|2"},
		{name: "a title over text", text: "People\nname,town\nAnn,Oslo\nBo,Lima\n", want: "name:u town:u / Ann|Oslo / Bo|Lima"},
		{name: "a padded title over text", text: "People,,\nname,town,pet\nAnn,Oslo,cat\n", want: "name:u town:u pet:u / Ann|Oslo|cat"},
		{name: "a title and no header", text: "|1x3 Cross validator\n1, a\n2, b\n", want: "c1:i c2:u / 1|a / 2|b"},
		{name: "a title over spaces", text: "My small data set\n1 2\n3 4\n", want: "c1:i c2:i / 1|2 / 3|4"},
		{name: "more notes than rows", text: "By,me\nOn,Monday\nRows,1\n\nx,y,z\n1,2,3\n", want: "x:i y:i z:i / 1|2|3"},
		{name: "a sparse first row of text", text: "a,b,c\nx,,\np,q,r\n", want: "a:u b:u c:u / x|<nil>|<nil> / p|q|r"},
		{name: "a gap in the names of text", text: "a,,c\np,q,r\ns,t,u\n", want: "a:u c2:u c:u / p|q|r / s|t|u"},
		{name: "a sparse first row", text: "a,,\nb,1,2\nc,3,4\n", want: "c1:u c2:i c3:i / a|<nil>|<nil> / b|1|2 / c|3|4"},
		{name: "a separator after the header", text: "x,y,\n1,2\n3,4\n", want: "x:i y:i / 1|2 / 3|4"},
		{name: "a separator after the rows", text: "x,y\n1,2,\n3,4,\n5,6\n", want: "x:i y:i / 1|2 / 3|4 / 5|6"},
		{name: "an empty last column", text: "x,y\n1,\n3,\n", want: "x:i y:f / 1|<nil> / 3|<nil>"},
		{name: "--header yes", text: "1,2\n3,4\n", reading: with(Options{Header: "yes"}), want: "1:i 2:i / 3|4"},
		{name: "--header no", text: "0,1\n3,4\n", reading: with(Options{Header: "no"}), want: "c1:i c2:i / 0|1 / 3|4"},
		{name: "--skip", text: "1,\"2\n\n3,4\nx,y\n5,6\n", reading: with(Options{Skip: 3}), want: "x:i y:i / 5|6"},
	})
}

func TestSeparators(t *testing.T) {
	check(t, []example{
		{name: "one column", text: "x\n1\n\n2\n", want: "x:i / 1 / 2"},
		{name: "one column of names", text: "full name\nAnn Lee\nBo Roy\n", want: "full name:u / Ann Lee / Bo Roy"},
		{name: "one column of decimal commas", text: "x\n1,5\n2\n3,25\n", want: "x:f / 1.5 / 2 / 3.25"},
		{name: "one quoted column", text: "x\n\"a,b\"\n\"c,d\"\n", want: "x:u / a,b / c,d"},
		{name: "two columns of digits", text: "1,5\n2,5\n", want: "c1:i c2:i / 1|5 / 2|5"},
		{name: "decimal commas and no header", text: "1,5;2,5\n3,5;4,5\n", want: "c1:f c2:f / 1.5|2.5 / 3.5|4.5"},
		{name: "decimal commas between spaces", text: "1,5 2,5\n3,5 4,5\n", want: "c1:f c2:f / 1.5|2.5 / 3.5|4.5"},
		{name: "three digits between spaces", text: "100 200\n300 400\n", want: "c1:i c2:i / 100|200 / 300|400"},
		{name: "lists in a column", text: "1,2,a;b\n3,4,c;d\n", want: "c1:i c2:i c3:u / 1|2|a;b / 3|4|c;d"},
		{name: "commas in every text", text: "1\tLee, Ann\n2\tRoy, Bo\n", want: "c1:i c2:u / 1|Lee, Ann / 2|Roy, Bo"},
		{name: "times", text: "2024-01-01 10:00,1\n2024-01-02 11:00,2\n", want: "c1:u c2:i / 2024-01-01 10:00|1 / 2024-01-02 11:00|2"},
		{name: "spaces and a tab", text: " 1   2\t\"a b\"\n30   4\t\"c\" \n", want: "c1:i c2:i c3:u / 1|2|a b / 30|4|c"},
		{name: "empty cells between tabs", text: "x\ty\tz\n\t2\t\n", want: "x:f y:i z:f / <nil>|2|<nil>"},
		{name: "a doubled tab", text: "1\t2\t3\n4\t\t5\t6\n7\t8\t9\n", want: "c1:i c2:i c3:i / 1|2|3 / 4|5|6 / 7|8|9"},
		{name: "dates between tabs", text: "1\t31 Jan 2024\n2\t1 Feb 2024\n", want: "c1:i c2:u / 1|31 Jan 2024 / 2|1 Feb 2024"},
		{name: "sep=", text: "sep=:\nx:y\n1:a,b\n", want: "x:i y:u / 1|a,b"},
		{name: "--separator", text: "x~y\n1~a,b\n", reading: with(Options{Separator: "~"}), want: "x:i y:u / 1|a,b"},
		{name: "inches", text: "x,y\n1,5\" nail\n2,6\" nail\n", want: "x:i y:u / 1|5\" nail / 2|6\" nail"},
		{name: "a quotation", text: "x\ty\n1\t\"Al\" Lee\n", want: "x:i y:u / 1|\"Al\" Lee"},
		{name: "padded quotes", text: "x, y\n1, \"a,\"\"b\"\"\" \n", want: "x:i y:u / 1|a,\"b\""},
	})
}

func TestTypes(t *testing.T) {
	late := func(sep, last string) string {
		return "x" + sep + "y\n" + strings.Repeat("1"+sep+"a\n", 300) + last + sep + "a\n"
	}
	lateRows := strings.Repeat(" / 1|a", 300)
	check(t, []example{
		{name: "ids", text: "a,b,c\n007,9007199254740993,12345678901234567890\n7,-1,1\n",
			want: "a:u b:i c:u / 007|9007199254740993|12345678901234567890 / 7|-1|1"},
		{name: "floats", text: "x\n1\n-0\n.5\n5.\n+1E3\ninf\n-Infinity\n", want: "x:f / 1 / -0 / 0.5 / 5 / 1000 / +Inf / -Inf"},
		{name: "Go's own numbers", text: "a,b\n0x10,1_000\n1,1\n", want: "a:u b:u / 0x10|1_000 / 1|1"},
		{name: "booleans", text: "a,b,c\nTrue,TRUE,true\nFalse,NA,maybe\n", want: "a:b b:b c:u / true|true|true / false|<nil>|maybe"},
		{name: "missing among numbers", text: "x,y\n1,a\nNA,a\n\"NA\",a\nnan,a\n\"\",a\n#N/A,a\n", want: "x:i y:u / 1|a" + strings.Repeat(" / <nil>|a", 5)},
		{name: "missing among words", text: "x,y\n1,NA\n1,\"NA\"\n1,Na\n1,K\n", want: "x:i y:u / 1|<nil> / 1|NA / 1|Na / 1|K"},
		{name: "only a quoted NA", text: "x,y\n1,\"NA\"\n", want: "x:i y:u / 1|NA"},
		{name: "--missing", text: "x,y\n-999,NA\n2,\n", reading: with(Options{Missing: []string{"-999"}}), want: "x:i y:u / <nil>|NA / 2|<nil>"},
		{name: "as text", text: "x,y\n1.50, NA\n\"\",\" a \"\n", reading: reading{as: format.Text}, want: "x:u y:u / 1.50|<nil> / <nil>| a "},
		{name: "verbatim", text: "x,y\n1.50, NA\n\"\",\n", reading: reading{as: format.Verbatim}, want: "x:u y:u / 1.50|NA / |<nil>"},
		{name: "thousands", text: "a,b\n\"1,234\",0.5\n\"-1,000,000.5\",1\n", want: "a:f b:f / 1234|0.5 / -1.0000005e+06|1"},
		{name: "thousands of a comma file", text: "a;b\n1.234;0,5\n1\u202f000;−1\n", want: "a:i b:f / 1234|0.5 / 1000|-1"},
		{name: "Swiss thousands", text: "a;b\n1'234.5;1\n", want: "a:f b:i / 1234.5|1"},
		{name: "both marks", text: "a;b;c\n0,5;0.5;1.234\n1,5;1;2\n", want: "a:f b:u c:u / 0.5|0.5|1.234 / 1.5|1|2"},
		{name: "three decimals", text: "a,b\n1.234,2\n", want: "a:f b:i / 1.234|2"},
		{name: "addresses", text: "a,b\n192.168.100.200,1.125\n", want: "a:u b:f / 192.168.100.200|1.125"},
		{name: "--decimal ,", text: "a;b\n1,234;1.234\n", reading: with(Options{Decimal: ","}), want: "a:f b:i / 1.234|1234"},
		{name: "--decimal .", text: "a;b\n1,234;1.234\n", reading: with(Options{Decimal: "."}), want: "a:i b:f / 1234|1.234"},
		{name: "a late fraction", text: late(",", "2.5"), reading: reading{blockBytes: 64}, want: "x:f y:u" + lateRows + " / 2.5|a"},
		{name: "a late decimal comma", text: late(";", "2,5"), reading: reading{blockBytes: 64}, want: "x:f y:u" + lateRows + " / 2.5|a"},
		{name: "a late word", text: late(",", "oops"), reading: reading{blockBytes: 64}, want: "x:u y:u" + lateRows + " / oops|a"},
		{name: "a class called total", text: "k,x\na,1\nb,2\ntotal,7\n", want: "k:u x:i / a|1 / b|2 / total|7"},
		{name: "--encoding", text: "x,y\n1,caf\xe9\n", reading: with(Options{Encoding: "windows-1252"}), want: "x:i y:u / 1|café"},
		{name: "a byte order mark wins", text: "\ufeffx,y\n1,café\n", reading: with(Options{Encoding: "gbk"}), want: "x:i y:u / 1|café"},
	})
}

func TestTextKnowsItsDecimalMark(t *testing.T) {
	got := reading{}.must(t, "x;y\n1,5;1,5\n2,5;oops\n")
	if c := got.tables[0].Columns[1]; !c.Notation.Comma || got.header.Description != "CSV, separated by ';', decimal comma, header on line 1" {
		t.Errorf("Notation is %v in %q", c.Notation, got.header.Description)
	}
}

func TestRefusals(t *testing.T) {
	many := "x,y\n" + strings.Repeat("1,a\n", 40000)
	for _, e := range []example{
		{name: "a long row", text: "x,y\n1,a\n2,b,oops\n3,c\n", want: "in.csv, line 3: the row has 3 fields, not 2"},
		{name: "a long first row", text: "x,y\n1,a,oops\n", want: "line 2"},
		{name: "mostly long rows", text: "x,y\n1,a\n2,b,o\n3,c,o\n4,d,o\n", want: "line 3: the row has 3 fields, not 2"},
		{name: "a shifted row", text: "x,y,z\n1,a,b\n2,Lee, Ann,\n3,c,d\n", want: "line 3: the row has 4 fields, not 3"},
		{name: "a long header", text: "x,y,z\n1,a\n2,b\n", want: "line 2: the row has 2 fields, but line 1 has 3"},
		{name: "a short header", text: "x,y\n1.5,2,a\n2.5,3,b\n", want: "line 2: the row has 3 fields, but line 1 has 2"},
		{name: "a cut first row", text: "5.1,3\n1,2,a\n3,4,b\n", want: "line 1: the row has 2 fields, not 3; mend it, or give --skip 1"},
		{name: "a first row cut to a number", text: "5.1\n1,2,a\n3,4,b\n", want: "line 1: the row has 1 field, not 3"},
		{name: "a first row cut to a class", text: "M\nF,1,2\nM,3,4\n", want: "line 1 has 1"},
		{name: "a first row with other separators", text: "a;1;2\nb,3,4\nc,5,6\n", want: "line 1"},
		{name: "a cut last row", text: many + "2", want: "line 40002: the row has 1 field, not 2"},
		{name: "header or data", text: "1,oops,3\n4,5,6\n", want: "--header yes or --header no"},
		{name: "duplicate names", text: "x,y, x\n1,2,3\n", want: `columns 1 and 3 are both named "x"; rename one, or give --header no --skip 1`},
		{name: "1,234", text: "x,y\n5,a\n\"1,234\",b\n", want: `line 3: 1,234 in column "x" has either decimals or a thousands separator; name the decimal mark with --decimal`},
		{name: "1.234", text: "x;y\n1.234;b\n", want: "line 2: 1.234 in column"},
		{name: "totals", text: "k,x\na,1\nb,2\nTotal,3\n", want: "line 4: the row holds the totals"},
		{name: "an open quote", text: "x,y\n1,a\n2,\"b\n3,c\n", want: "line 3: a quote that starts a field is not closed"},
		{name: "an open quote in the header", text: "x,\"y\n1,a\n", want: "line 1: a quote"},
		{name: "a late open quote", text: many + "2,\"b\n3,c\n", want: "line 40002: a quote"},
		{name: "quotes that swallow a row", text: "x,y\n1,\"a\n2,\"b\n3,c\n", reading: reading{rejects: true}, want: "line 2: a quote"},
		{name: "the earlier of two faults", text: "x,y\n1,a\n2\n3,b\n4,\"c\n", want: "line 3: the row has 1 field"},
		{name: "Latin-1", text: "x,y\r\n1,a\r\n2,caf\xe9\r\n", want: "line 3: the text is not UTF-8; name its encoding with --encoding"},
		{name: "late Latin-1", text: many + "2,\xe9\n", want: "line 40002: the text is not UTF-8"},
		{name: "UTF-16 without a mark", text: "x\x00,\x00y\x00\n\x001\x00,\x002\x00", want: "--encoding"},
		{name: "the wrong encoding", text: "x,y\n1,\x81\n", reading: with(Options{Encoding: "gbk"}), want: "line 2: the text is not valid gbk"},
		{name: "empty", want: "in.csv is empty"},
		{name: "only blank lines", text: "\n \r\n", want: "in.csv is empty"},
		{name: "only comments", text: "# nothing\n", want: "only comments"},
		{name: "too many columns", text: strings.Repeat("1,", maxColumns) + "1\n", want: fmt.Sprint("limit of ", maxColumns)},
	} {
		t.Run(e.name, func(t *testing.T) {
			got, err := e.run(t, e.text)
			if err == nil {
				t.Fatalf("read %.200s", got)
			}
			if !strings.Contains(err.Error(), e.want) || fault.KindOf(err) != fault.Data {
				t.Errorf("got %q of kind %d, want %q", err, fault.KindOf(err), e.want)
			}
		})
	}
}

func TestWrongOptions(t *testing.T) {
	for flag, options := range map[string]Options{
		"--separator": {Separator: ",,"}, "--header": {Header: "maybe"}, "--skip": {Skip: -1},
		"--decimal": {Decimal: ";"}, "--encoding": {Encoding: "runes"},
	} {
		if err := options.Validate(); fault.KindOf(err) != fault.Usage || !strings.HasPrefix(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
