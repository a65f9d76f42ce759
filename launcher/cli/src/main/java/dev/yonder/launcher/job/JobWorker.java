package dev.yonder.launcher.job;

import dev.yonder.control.offload.ServiceClient;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * An offload worker that a job uses.
 *
 * @param job its own job's name, by which it is found on its machine
 * @param control acts on it, through a rank that uses it
 */
public record JobWorker(long id, String job, JobControl control) {
    /** What a rank with no offload service says. */
    private static final String NO_COMMAND = "it has no command";

    /** Returns all of the job's workers by rising id, or throws if a rank cannot say which it uses. */
    public static List<JobWorker> allOf(JobControl job) throws IOException {
        JobControl.Answers<List<ServiceClient.Row>> answers = ask(job);
        answers.failures().values().removeIf(reason -> reason.startsWith(NO_COMMAND));
        answers.orThrow();
        List<JobWorker> workers = of(job, answers);
        if (workers.isEmpty()) {
            throw new IOException("job '" + job.ranks().getFirst().job() + "' has no worker");
        }
        return workers;
    }

    public static JobWorker find(JobControl job, long id) throws IOException {
        List<JobWorker> known = of(job, ask(job));
        return known.stream()
                .filter(worker -> worker.id == id)
                .findFirst()
                .orElseThrow(() ->
                        new IOException("job '" + job.ranks().getFirst().job() + "' has no worker " + id + "; it has "
                                + known.stream().map(JobWorker::id).toList()));
    }

    private static JobControl.Answers<List<ServiceClient.Row>> ask(JobControl job) {
        return job.query(List.of("worker"), ServiceClient.Row::decodeAll);
    }

    private static List<JobWorker> of(JobControl job, JobControl.Answers<List<ServiceClient.Row>> answers)
            throws IOException {
        Map<String, JobWorker> byJob = new HashMap<>();
        for (Map.Entry<Integer, List<ServiceClient.Row>> answer :
                answers.byRank().entrySet()) {
            for (ServiceClient.Row row : answer.getValue()) {
                JobControl control = job.through(answer.getKey(), List.of("worker", "" + row.id()));
                byJob.putIfAbsent(row.job(), new JobWorker(row.id(), row.job(), control));
            }
        }
        return byJob.values().stream()
                .sorted(Comparator.comparingLong(JobWorker::id).thenComparing(JobWorker::job))
                .toList();
    }
}
