package dev.yonder.launcher.cli;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.launcher.check.Subject;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.settings.SettingKeys;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Finds what may come next on a command line that is being typed. Where it finds nothing, the shell offers files. */
final class Completer {
    private static final Pattern WORD = Pattern.compile("(?:\\\\.|'[^']*+'?|\"[^\"]*+\"?|[^\\s\\\\'\"])++");
    private static final Pattern QUOTING = Pattern.compile("\\\\(.)|'([^']*)'?|\"([^\"]*)\"?");

    private final List<String> operands = new ArrayList<>();
    private CommandSpec command;

    /** The option whose value comes next. */
    private @Nullable OptionSpec open;

    private Completer(CommandSpec root) {
        command = root;
    }

    /** Returns each way to finish the line's last word, without the part that has been typed. */
    static List<String> endings(CommandSpec root, String line) {
        // The added letter makes a last word even after a space.
        List<String> words = WORD.matcher(line + "x")
                .results()
                .map(MatchResult::group)
                .map(word -> QUOTING.matcher(word).replaceAll("$1$2$3"))
                .toList();
        Completer completer = new Completer(root);
        words.stream().limit(words.size() - 1).skip(1).forEach(completer::take);
        String last = words.getLast().substring(0, words.getLast().length() - 1);
        int equals = last.indexOf('=');
        if (last.startsWith("--") && equals > 0) {
            completer.take(last.substring(0, equals));
        }
        String typed = last.startsWith("--") ? last.substring(equals + 1) : last;
        try {
            return completer
                    .candidates(typed)
                    .filter(word -> word.startsWith(typed))
                    .map(word -> word.substring(typed.length()))
                    .distinct()
                    .sorted()
                    .toList();
        } catch (IOException _) {
            return List.of();
        }
    }

    private void take(String word) {
        OptionSpec option = command.optionsMap().get(word);
        CommandLine subcommand = command.subcommands().get(word);
        if (open != null) {
            open = null;
        } else if (word.startsWith("-") && !pastProgram()) {
            open = option != null && option.arity().min() > 0 ? option : null;
        } else if (subcommand != null) {
            command = subcommand.getCommandSpec();
        } else {
            operands.add(word);
        }
    }

    private boolean pastProgram() {
        return command.parser().stopAtPositional() && !operands.isEmpty();
    }

    private Stream<String> candidates(String typed) throws IOException {
        if (open != null) {
            return values(open);
        }
        if (typed.startsWith("-") && !pastProgram()) {
            return command.options().stream().filter(option -> !option.hidden()).map(OptionSpec::longestName);
        }
        String label = command.positionalParameters().stream()
                .filter(parameter -> parameter.index().contains(operands.size()))
                .map(parameter -> parameter.paramLabel())
                .findFirst()
                .orElse("");
        return switch (label) {
            case "JOB" -> RankRecord.running().stream().map(RankRecord::job);
            case "ACTION" -> CtlCommand.ACTIONS.stream();
            case "OPERAND" -> operands.size() == 2 ? backends(operands.getFirst(), operands.getLast()) : Stream.empty();
            default -> command.subcommands().keySet().stream();
        };
    }

    private Stream<String> values(OptionSpec option) throws IOException {
        return switch (option.longestName()) {
            case "--set" -> SettingKeys.ALL.stream().map(key -> key + "=");
            case "--transport" -> LaunchSettings.transports().stream();
            case "--backend" ->
                command.name().equals("info") ? Subject.all().stream().map(Subject::name) : Stream.empty();
            default -> Stream.empty();
        };
    }

    private static Stream<String> backends(String job, String action) throws IOException {
        if (!List.of("stop", "start", "update", "rollback", "uninstall").contains(action)
                || RankRecord.running().stream().noneMatch(rank -> rank.job().equals(job))) {
            return Stream.empty();
        }
        JobControl control = JobControl.of(job);
        return control.rank(control.ranks().getFirst().rank()).bundles().byRank().values().stream()
                .flatMap(Collection::stream)
                .filter(JobControl.BundleState::swappable)
                .map(JobControl.BundleState::name);
    }
}
