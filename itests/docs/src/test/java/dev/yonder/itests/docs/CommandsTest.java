package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.launcher.Main;
import dev.yonder.launcher.cli.CtlCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Walks the command line's own model. */
final class CommandsTest {
    /** A call ends where the shell takes over. */
    private static final Pattern CALL = Pattern.compile(
            "(?:^|[ (]|\\./|bin/)yonder\"? ([a-z](?:'[^']*'|\"[^\"]*\"|[^|&;<>#)\\n])*)", Pattern.MULTILINE);

    private static final Pattern WORD = Pattern.compile("(?:'[^']*'|\"[^\"]*\"|\\S)+");
    private static final Pattern OPTION = Pattern.compile("(?<![\\w-])--?[a-z][a-z-]*(?: [A-Z][A-Z=:_]*)?");

    private final Page page = Page.named("docs/commands.md");
    private final List<CommandSpec> commands = walk(Main.commandLine("")).toList();

    @Test
    void shouldGiveEveryCommandHelpWithAnExampleThatParses() {
        assertThat(commands).hasSizeGreaterThan(10).allSatisfy(command -> {
            String name = command.qualifiedName();
            List<String> words = words(name + " --help");
            assertThat(parse(words.subList(1, words.size())).getLast().isUsageHelpRequested())
                    .as(name + " takes --help")
                    .isTrue();
            assertThat(command.usageMessage().description())
                    .as("the description of " + name)
                    .isNotEmpty();
            assertThat(command.args())
                    .filteredOn(argument -> !argument.hidden() && argument.description().length == 0)
                    .extracting(ArgSpec::paramLabel)
                    .as("what lacks a description in " + name)
                    .isEmpty();

            String examples =
                    command.commandLine().getUsageMessage(Ansi.OFF).replaceFirst("(?s).*?(\\nExamples?:|$)", "");
            assertThat(calls(examples))
                    .as("the examples of %s, as footer = \"%%nExample:%%n  %s ...\"", name, name)
                    .isNotEmpty()
                    .allSatisfy(example -> assertThat(parse(example))
                            .extracting(line -> line.getCommandSpec().qualifiedName())
                            .contains(name));
        });
    }

    @Test
    void shouldListEveryCommandWithItsOptions() {
        List<String> synopses = page.rows("Command").stream()
                .flatMap(row -> Page.codeSpans(row.getFirst()).stream())
                .filter(synopsis -> synopsis.startsWith("yonder"))
                .toList();
        List<String> advice = new ArrayList<>(Mismatches.between(
                "the table of commands in docs/commands.md",
                synopses.stream().map(CommandsTest::nameIn).toList(),
                commands.stream().map(CommandSpec::qualifiedName).toList()));
        for (CommandSpec command : commands) {
            advice.addAll(Mismatches.between(
                    "the row of `" + command.qualifiedName() + "` in docs/commands.md",
                    synopses.stream()
                            .filter(synopsis -> nameIn(synopsis).equals(command.qualifiedName()))
                            .flatMap(synopsis -> OPTION.matcher(synopsis).results())
                            .map(MatchResult::group)
                            .toList(),
                    command.options().stream()
                            .filter(option -> !option.hidden() && !option.usageHelp())
                            .map(CommandsTest::synopsisOf)
                            .toList()));
        }

        Mismatches.assertNone(advice);
    }

    @Test
    void shouldListEveryActionOfCtl() {
        Mismatches.assertListed(
                "the table of actions in docs/commands.md",
                page.rows("Action").stream()
                        .flatMap(row -> Page.codeSpans(row.getFirst()).stream())
                        .map(action -> words(action).getFirst())
                        .toList(),
                CtlCommand.ACTIONS);
    }

    @Test
    void shouldUseOnlyRealCommandsAndOptionsInShellBlocks() throws IOException {
        List<String> advice = new ArrayList<>();
        int count = 0;
        for (Page other : Page.all()) {
            for (Page.Block block : other.blocks()) {
                for (List<String> call : calls(block.language().equals("sh") ? block.text() : "")) {
                    count++;
                    try {
                        parse(call);
                    } catch (UnmatchedArgumentException e) {
                        advice.add(other.name() + ":" + block.line() + ": " + call + ": " + e.getMessage());
                    } catch (ParameterException _) {
                        // A value may be a placeholder.
                    }
                }
            }
        }

        assertThat(count).isPositive();
        Mismatches.assertNone(advice);
    }

    private static Stream<CommandSpec> walk(CommandLine line) {
        return Stream.concat(
                Stream.of(line.getCommandSpec()),
                line.getSubcommands().values().stream()
                        .filter(child -> !child.getCommandSpec().usageMessage().hidden())
                        .flatMap(CommandsTest::walk));
    }

    private static List<CommandLine> parse(List<String> arguments) {
        return Main.commandLine(arguments.getFirst())
                .parseArgs(arguments.toArray(String[]::new))
                .asCommandLineList();
    }

    private static List<List<String>> calls(String script) {
        return CALL.matcher(script.replace("\\\n", " ").replaceAll("(?m)(^| )#.*", ""))
                .results()
                .map(call -> words(call.group(1)))
                .toList();
    }

    private static List<String> words(String text) {
        return WORD.matcher(text).results().map(MatchResult::group).toList();
    }

    private static String nameIn(String synopsis) {
        return synopsis.replaceFirst(" [^a-z].*", "");
    }

    private static String synopsisOf(OptionSpec option) {
        return option.longestName() + (option.arity().max() == 0 ? "" : " " + option.paramLabel());
    }
}
