package dev.yonder.itests.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.settings.Interfaces;
import dev.yonder.settings.Subnet;
import java.net.InetAddress;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressChoiceTest {
    /** Hosts are separated by semicolons. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            172.17.0.1/16 10.0.0.1/24; 172.17.0.1/16 10.0.0.2/24 | 10.0.0.1 10.0.0.2
            192.168.1.1/24 10.0.0.1/24; 10.9.0.2/24 10.0.0.2/24  | 10.0.0.1 10.0.0.2
            10.0.0.1/23; 10.0.2.1/23 10.0.1.1/23                 | 10.0.0.1 10.0.1.1
            172.17.0.1/16 10.1.0.1/24; 172.17.0.1/16 10.2.0.1/24 | 10.1.0.1 10.2.0.1
            10.1.0.1/24 fd00::1/64; fd00::2/64                   | fd00:0:0:0:0:0:0:1 fd00:0:0:0:0:0:0:2
            172.17.0.1/16 10.0.0.1/24; 172.17.0.1/16             | 10.0.0.1 none
            """)
    void shouldChooseAddressesThatReachEachOther(String addresses, String expected) {
        List<List<Subnet>> hosts = Stream.of(addresses.split("; ", -1))
                .map(host -> Stream.of(host.split(" ", -1)).map(Subnet::parse).toList())
                .toList();

        assertThat(hosts)
                .map(own -> Interfaces.choose(own, hosts)
                        .map(InetAddress::getHostAddress)
                        .orElse("none"))
                .containsExactly(expected.split(" ", -1));
    }
}
