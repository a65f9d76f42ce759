package dev.yonder.spark.examples;

/** Reads the programs' arguments. */
final class Arguments {
    private Arguments() {}

    static int positive(String[] arguments, int index, String name, int otherwise) {
        if (index >= arguments.length) {
            return otherwise;
        }
        if (!arguments[index].matches("[1-9][0-9]{0,8}")) {
            throw new IllegalArgumentException(
                    name + " is '" + arguments[index] + "', but must be a whole number from 1 to 999999999");
        }
        return Integer.parseInt(arguments[index]);
    }
}
