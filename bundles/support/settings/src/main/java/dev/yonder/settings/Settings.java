package dev.yonder.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.spi.Units;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A rank's settings: the Config Admin configuration {@value #PID}. Bad values are refused when it is made. So are
 * the keys that {@link SettingKeys} takes for mistakes.
 */
public final class Settings {
    public static final String PID = "dev.yonder";

    /** The name that {@code jobs} shows and {@code ctl} takes. */
    public static final String JOB_NAME = "job.name";

    public static final String JOB_RANK = "job.rank";
    public static final String JOB_SIZE = "job.size";
    /** {@code HOST:PORT} of the rendezvous. */
    public static final String JOB_ROOT = "job.root";
    /** True if a launcher hosts the rendezvous; otherwise rank 0 does. */
    public static final String JOB_LAUNCHED = "job.launched";

    public static final String JOB_KEY_FILE = "job.keyFile";
    /** The name of the allgather through which the ranks wire up, in place of a root and a key file. */
    public static final String JOB_BOOTSTRAP = "job.bootstrap";
    /** The {@value #JOB_BOOTSTRAP} that binds libpmix. */
    public static final String BOOTSTRAP_PMIX = "pmix";
    /** The {@value #JOB_BOOTSTRAP} that a program gives to {@code Yonder.builder()}. */
    public static final String BOOTSTRAP_CALLER = "caller";

    /** The interfaces to listen on, best first: names and subnets, with commas. */
    public static final String JOB_INTERFACE = "job.interface";

    /** How long a rank waits for the others to join. */
    public static final String JOB_JOIN_TIMEOUT = "job.joinTimeout";
    /** True if the rank leaves the job when its last lease closes; otherwise when the core stops. */
    public static final String JOB_LEAVE_ON_CLOSE = "job.leaveOnClose";
    /** False sends every operation through the ring. */
    public static final String CORE_DIRECT = "core.direct";
    /** How long a peer may be silent. */
    public static final String CORE_TIMEOUT = "core.timeout";
    /** How long operations wait for a backend. */
    public static final String CORE_GRACE = "core.grace";

    /** Which connections have TLS. */
    public static final String CORE_ENCRYPT = "core.encrypt";

    /** What happens to a peer that has been silent for {@value #CORE_TIMEOUT}. */
    public static final String CORE_ON_SILENCE = "core.onSilence";

    /** The TCP ports that listeners take, as FIRST-LAST. */
    public static final String CORE_PORTS = "core.ports";

    /** A folder for Unix sockets, which processes in different network namespaces share. */
    public static final String CORE_SOCKET_DIR = "core.socketDir";

    /** Who must agree that a suspect has failed. */
    public static final String JOB_QUORUM = "job.quorum";

    /** How long a bundle that is stopping waits for other ranks' programs. */
    public static final String CORE_STOP_GRACE = "core.stopGrace";

    /** How long a cycle of waits through a rank that is closing must last before it is ended. */
    public static final String CORE_CYCLE_TIMEOUT = "core.cycleTimeout";

    /** The id of the worker that this member is. */
    public static final String JOB_WORKER = "job.worker";

    /** {@code HOST:PORT} of the page that Prometheus scrapes. */
    public static final String METRICS_LISTEN = "metrics.listen";

    public static final int MAX_RANKS = 1 << 20;
    private static final Pattern PORT_RANGE = Pattern.compile("(\\d{1,5})\\s*[-\u2013]\\s*(\\d{1,5})");

    /** What a Unix address leaves beside a socket's own name. */
    private static final int MAX_SOCKET_DIR_BYTES = 63;

    private static final Pattern INTERFACE_NAME = Pattern.compile("(?![\\d.]+$)[^\\s/:]{1,15}");

    private final Map<String, String> values = new HashMap<>();

    /** Checks the values, and throws {@link IllegalArgumentException} with one line that names the first bad one. */
    public Settings(Map<String, ?> given) {
        given.forEach((key, value) -> values.put(trim(key), trim(String.valueOf(value))));
        for (String key : values.keySet()) {
            SettingKeys.check(key);
            if (SettingKeys.isTime(key)) {
                Duration _ = duration(key, "");
            }
        }
        // Reading a value checks it. The loop above has checked the timeouts.
        List<Object> _ = List.of(
                jobName(),
                rank(),
                root(),
                interfaces(),
                launched(),
                leaveOnClose(),
                direct(),
                grace(),
                stopGrace(),
                cycleTimeout(),
                metricsAddress(),
                encryption(),
                onSilence(),
                ports(),
                socketDir(),
                quorum());
        requireForRendezvous(root().isPresent());
    }

    /** Throws {@link IllegalArgumentException} if the job needs a key and has no key file. Not called if code gives the key. */
    public void requireKeyFile() {
        requireForRendezvous(keyFile().isPresent());
    }

    private void requireForRendezvous(boolean present) {
        if (!present && bootstrap().isEmpty() && size() > 1) {
            throw new IllegalArgumentException("a job of " + size() + " ranks needs " + JOB_ROOT + " (YONDER_ROOT) and "
                    + JOB_KEY_FILE + " (YONDER_KEY_FILE)");
        }
    }

    /** Takes off the spaces and line ends that editors leave, and a byte-order mark, even one read as Latin-1. */
    public static String trim(String text) {
        int start = text.startsWith("\u00EF\u00BB\u00BF") ? 3 : 0;
        int end = text.length();
        while (start < end && isBlank(text.charAt(start))) {
            start++;
        }
        while (start < end && isBlank(text.charAt(end - 1))) {
            end--;
        }
        return text.substring(start, end);
    }

    private static boolean isBlank(char letter) {
        return Character.isWhitespace(letter)
                || Character.isSpaceChar(letter)
                || letter == '\uFEFF'
                || letter == '\u200B';
    }

    /** Returns these settings with some replaced. */
    public Settings with(Map<String, String> changes) {
        Map<String, String> changed = new HashMap<>(values);
        changed.putAll(changes);
        return new Settings(changed);
    }

    public Optional<String> get(String key) {
        return Optional.ofNullable(values.get(key));
    }

    /** Returns the name; by default one that all ranks of the job arrive at. */
    public String jobName() {
        String name = get(JOB_NAME)
                .orElseGet(() -> "job-"
                        + root().map(root -> (long) root.getPort())
                                .orElse(ProcessHandle.current().pid()));
        if (name.isEmpty() || name.length() > 128 || name.chars().anyMatch(Character::isISOControl)) {
            throw bad(JOB_NAME, "1 to 128 printable characters");
        }
        return name;
    }

    public int size() {
        return number(JOB_SIZE, 1, MAX_RANKS);
    }

    public int rank() {
        return number(JOB_RANK, 0, size() - 1);
    }

    /** Returns the rendezvous, not yet resolved. */
    public Optional<InetSocketAddress> root() {
        return address(JOB_ROOT);
    }

    private Optional<InetSocketAddress> address(String key) {
        return get(key).map(text -> {
            InetSocketAddress address = HostPort.parse(key, text);
            if (address.getPort() == 0) {
                throw bad(key, "HOST:PORT with a port from 1 to 65535");
            }
            return address;
        });
    }

    public Optional<String> bootstrap() {
        return get(JOB_BOOTSTRAP).map(name -> {
            if (!name.equals(BOOTSTRAP_PMIX) && !name.equals(BOOTSTRAP_CALLER)) {
                throw bad(JOB_BOOTSTRAP, BOOTSTRAP_PMIX + " or " + BOOTSTRAP_CALLER);
            }
            return name;
        });
    }

    /** Returns a test for each entry of {@value #JOB_INTERFACE}, of an interface's name and one of its addresses. */
    public List<BiPredicate<String, InetAddress>> interfaces() {
        return get(JOB_INTERFACE).filter(text -> !text.isEmpty()).stream()
                .flatMap(text -> Stream.of(text.split(",", -1)))
                .map(entry -> interfaceTest(entry.strip()))
                .toList();
    }

    private BiPredicate<String, InetAddress> interfaceTest(String entry) {
        if (INTERFACE_NAME.matcher(entry).matches()) {
            return (name, _) -> name.equals(entry);
        }
        try {
            Subnet subnet = Subnet.parse(entry);
            return (_, address) -> subnet.contains(address);
        } catch (IllegalArgumentException _) {
            throw bad(JOB_INTERFACE, "names or subnets with commas, such as ib0,10.1.0.0/16,fd00::/64");
        }
    }

    public Optional<Path> keyFile() {
        return get(JOB_KEY_FILE).map(Path::of);
    }

    /** Returns the ports that a listener may take, rising. Without a range that is port 0, for which the kernel chooses one. */
    public List<Integer> ports() {
        String text = values.getOrDefault(CORE_PORTS, "");
        if (text.isEmpty()) {
            return List.of(0);
        }
        Matcher range = PORT_RANGE.matcher(text);
        int first = range.matches() ? Integer.parseInt(range.group(1)) : 0;
        int last = first > 0 ? Integer.parseInt(range.group(2)) : 0;
        if (last <= first || last > 65_535) {
            throw bad(CORE_PORTS, "a range of two ports or more from 1 to 65535, such as 7100-7199");
        }
        return IntStream.rangeClosed(first, last).boxed().toList();
    }

    public Optional<Path> socketDir() {
        Optional<Path> folder = get(CORE_SOCKET_DIR)
                .filter(text -> !text.isEmpty())
                .map(text -> Path.of(text).toAbsolutePath());
        if (folder.isPresent() && folder.get().toString().getBytes(UTF_8).length > MAX_SOCKET_DIR_BYTES) {
            throw bad(CORE_SOCKET_DIR, "a folder whose absolute path has at most " + MAX_SOCKET_DIR_BYTES + " bytes");
        }
        return folder;
    }

    public boolean launched() {
        return flag(JOB_LAUNCHED, false);
    }

    public boolean leaveOnClose() {
        return flag(JOB_LEAVE_ON_CLOSE, false);
    }

    public boolean direct() {
        return flag(CORE_DIRECT, true);
    }

    public Duration joinTimeout() {
        return duration(JOB_JOIN_TIMEOUT, "5m");
    }

    public Duration timeout() {
        return duration(CORE_TIMEOUT, "30s");
    }

    public Duration cycleTimeout() {
        return values.containsKey(CORE_CYCLE_TIMEOUT) ? duration(CORE_CYCLE_TIMEOUT, "") : timeout();
    }

    public Duration grace() {
        return duration(CORE_GRACE, "30s");
    }

    public Duration stopGrace() {
        return duration(CORE_STOP_GRACE, "2s");
    }

    /** Returns where the counters are served, not yet resolved. */
    public Optional<InetSocketAddress> metricsAddress() {
        return address(METRICS_LISTEN);
    }

    /** Returns what logs call this member, as in {@code rank 3} or {@code worker 7}. */
    public String memberName() {
        return get(JOB_WORKER).map(id -> "worker " + id).orElseGet(() -> "rank " + rank());
    }

    public Encryption encryption() {
        return choice(CORE_ENCRYPT, Encryption.values());
    }

    public OnSilence onSilence() {
        return choice(CORE_ON_SILENCE, OnSilence.values());
    }

    public Quorum quorum() {
        return choice(JOB_QUORUM, Quorum.values());
    }

    /** Returns a choice as a setting spells it. */
    public static String textOf(Enum<?> choice) {
        return choice.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** The first choice is the default. */
    private <E extends Enum<E>> E choice(String key, E[] choices) {
        String text = values.getOrDefault(key, textOf(choices[0]));
        for (E choice : choices) {
            if (textOf(choice).equalsIgnoreCase(text)) {
                return choice;
            }
        }
        throw bad(key, "one of " + Stream.of(choices).map(Settings::textOf).collect(Collectors.joining(", ")));
    }

    private int number(String key, int least, int most) {
        String text = values.getOrDefault(key, Integer.toString(least));
        int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
        if (value < least || value > most) {
            throw bad(key, "a whole number from " + least + " to " + most);
        }
        return value;
    }

    private boolean flag(String key, boolean fallback) {
        return switch (values.getOrDefault(key, Boolean.toString(fallback)).toLowerCase(Locale.ROOT)) {
            case "true" -> true;
            case "false" -> false;
            default -> throw bad(key, "true or false");
        };
    }

    /** Returns a time with its unit, or throws {@link IllegalArgumentException}. */
    public Duration duration(String key, String fallback) {
        return Units.duration(key, values.getOrDefault(key, fallback));
    }

    private IllegalArgumentException bad(String key, String wanted) {
        return new IllegalArgumentException(key + " is '" + values.get(key) + "', but must be " + wanted);
    }
}
