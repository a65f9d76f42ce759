package dev.yonder.launcher.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "completion",
        description = "Print a bash script that completes commands, options, jobs, backends and settings.",
        footer = "%nExample:%n  source <(yonder completion)")
public final class CompletionCommand implements Runnable {
    /** Bash's word, $2, starts after any = or :, so the command gives only what is still to type. */
    private static final String SCRIPT = """
            _yonder() {
              local rest
              COMPREPLY=()
              while IFS= read -r rest; do
                [[ $rest != *= ]] || compopt -o nospace
                [[ -z $rest ]] || printf -v rest %q "$rest"
                COMPREPLY+=("$2$rest")
              done < <(YONDER_NO_BUILD=1 "${1/#\\~/$HOME}" completion "--line=${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
            }
            complete -o default -F _yonder yonder
            """;

    @Option(names = "--line", hidden = true)
    @Nullable
    String line;

    @Spec
    @SuppressWarnings("NullAway.Init") // Picocli sets it.
    CommandSpec spec;

    @Override
    public void run() {
        if (line == null) {
            System.out.print(SCRIPT);
        } else {
            Completer.endings(spec.root(), line).forEach(System.out::println);
        }
    }
}
